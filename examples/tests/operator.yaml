# Tests of ../operator.yaml. They are in a directory of their own, since -f takes every YAML file in one.
tests:
- name: the operator's lists have their own level
  user: system:serviceaccount:shop:operator
  request: "list *"
  expect: {priorityLevel: operator-lists, maxSeats: 30}
- name: its lease does not wait behind them
  user: system:serviceaccount:shop:operator
  request: update leases -n shop
  expect: {notPriorityLevel: operator-lists}
- name: nothing in shop is exempt, or competes with the nodes
  group: system:serviceaccounts:shop
  request: "* *"
  expect:
    notPriorityLevel: exempt
    sharesNoLevelWith: {group: system:nodes}
- name: leader election keeps its seats
  expect: {priorityLevel: leader-election, minSeats: 20}
