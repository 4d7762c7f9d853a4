"""The backbone, which embeds pictures and sentences in one space. NumPy goes in and comes out."""
