"""One file for each recommendation method. `base.Model` is their interface, and `registry` lists them."""
