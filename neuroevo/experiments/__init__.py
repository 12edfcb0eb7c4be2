"""Jobs, the scratch and continual protocol, its measures, and what is stored of it."""
