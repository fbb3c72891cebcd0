"""The jobs that the compiler may be tuned on, a module for each kind."""
