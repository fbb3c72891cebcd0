"""The language's compound values, as host code has them."""
