"""The parallel algorithms. They run where their arrays live, and give NumPy's types."""
