"""The protocols that an installation knows: the shipped ones, and those that users added."""
