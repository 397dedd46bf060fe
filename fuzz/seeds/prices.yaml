prices:
  p4d.24xlarge: $32.77
  g5.xlarge: 1.006
