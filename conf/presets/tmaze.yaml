all: {net: elman, hidden: 8}
