apiVersion: v1
kind: Service
metadata:
  name: irislive
  labels:
    app.kubernetes.io/name: irislive
spec:
  selector:
    app.kubernetes.io/name: irislive
  # Both reach the same port. An ingress or a mesh needs two, to know which protocol to speak.
  ports:
    - name: http
      port: 8080
      targetPort: api
      appProtocol: http
    - name: grpc
      port: 8081
      targetPort: api
      appProtocol: kubernetes.io/h2c
