"""Three of the examples in pykern with no vectors or records, on arrays that are laid out as the examples' are."""
