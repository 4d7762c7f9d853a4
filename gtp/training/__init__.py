"""Train a head from features and sentences that the backbone has already embedded."""
