"""Our speed and memory, beside OpenSpiel's and RLCard's gin rummy. Run it with `make bench`."""
