"""The experiments of both papers, and a verdict on each of their claims."""
