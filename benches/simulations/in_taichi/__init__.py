"""The examples as whole programs in Taichi, with its default fast math. Each has the same host code as ours."""
