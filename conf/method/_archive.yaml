# The archive of each earlier task's best genome. A null takes the world's value, or else the one in brackets.
archive: null  # (100; 0 in garl) how many it holds, first in, first out; 0 turns it off
recall: null  # (10) how many replace the worst on a new task, up to half of the population
