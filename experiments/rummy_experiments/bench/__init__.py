"""`rummy bench`: our speed and memory, beside OpenSpiel's and RLCard's gin rummy."""
