apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: irislive
  labels:
    app.kubernetes.io/name: irislive
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: irislive
