# On top of double_pole.yaml
all: {net: elman, hidden: 2}
cmaes, snes, xnes, pgpe, cem:
  restart_after: 40
# The stillest controllers often fail the generalisation test, so a population must not settle on one.
ga: {selection: tournament}
cosyne: {permute_all: true}
