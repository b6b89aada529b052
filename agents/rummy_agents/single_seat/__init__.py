"""Environments for one learner, with agents in the other seats."""
