# Any world: the actions are reversed in every other task
change: reverse_actions
count: 2
repeat: 10
