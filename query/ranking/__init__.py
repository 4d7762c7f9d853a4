"""Order videos: one module for each kind of evidence, and their fusion. The head has no say."""
