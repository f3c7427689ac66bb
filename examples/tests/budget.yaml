tests:
- name: the operator lists sparingly
  user: system:serviceaccount:shop:operator
  expect: {maxListsPerHour: 60}
