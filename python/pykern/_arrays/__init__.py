"""Device arrays, and the protocols by which their memory is shared with other libraries."""
