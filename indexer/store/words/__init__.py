"""Full-text search. Words are folded and stemmed here, so that both databases answer alike."""
