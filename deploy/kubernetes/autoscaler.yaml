apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: irislive
  labels:
    app.kubernetes.io/name: irislive
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: irislive
  minReplicas: 2
  # Each replica opens up to 8 connections, and PostgreSQL allows 100 by default.
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 60
