repo:
  namespace: rehearse
