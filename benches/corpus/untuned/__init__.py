"""The jobs that the compiler must not be tuned on, a module for each kind."""
