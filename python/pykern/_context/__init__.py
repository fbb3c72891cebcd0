"""What a `with` block puts in force: the back end, names, order, graphs, hooks and profiles."""
