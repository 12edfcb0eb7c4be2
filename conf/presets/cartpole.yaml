all: {generations: 50, low: -1, high: 1}
