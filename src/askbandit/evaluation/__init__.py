"""What a policy does, worked out exactly: its benefit, its bias and the errors of its tests."""
