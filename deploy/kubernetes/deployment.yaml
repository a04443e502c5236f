# Needs a Secret named irislive, with the keys `database`, `api-keys` and `admin-key`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: irislive
  labels:
    app.kubernetes.io/name: irislive
spec:
  # The autoscaler sets the number of replicas.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: irislive
  template:
    metadata:
      labels:
        app.kubernetes.io/name: irislive
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      # Longer than the shutdown delay and the shutdown timeout together.
      terminationGracePeriodSeconds: 35
      automountServiceAccountToken: false
      # The Service would otherwise add IRISLIVE_* variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: irislive
      containers:
        - name: irislive
          image: irislive:0.1.0
          ports:
            - name: api
              containerPort: 8080
          env:
            - name: IRISLIVE_DATABASE
              valueFrom:
                secretKeyRef:
                  name: irislive
                  key: database
            - name: IRISLIVE_API_KEY_FILE
              value: /etc/irislive/api-keys
            - name: IRISLIVE_ADMIN_KEY_FILE
              value: /etc/irislive/admin-key
            - name: IRISLIVE_MEMORY_BUDGET_MB
              value: "768"
            # Time for the pod to leave every endpoint list, while it still takes requests.
            - name: IRISLIVE_SHUTDOWN_DELAY_S
              value: "10"
            - name: IRISLIVE_SHUTDOWN_TIMEOUT_S
              value: "20"
          resources:
            # Memory is the budget, and room for connections and the process. The CPU limit sets the number of workers.
            requests:
              cpu: "2"
              memory: 1280Mi
            limits:
              cpu: "2"
              memory: 1280Mi
          startupProbe:
            httpGet:
              path: /healthz
              port: api
            periodSeconds: 1
            failureThreshold: 60
          # /readyz follows the database and /healthz does not, so an outage restarts no pod.
          readinessProbe:
            httpGet:
              path: /readyz
              port: api
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: api
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: keys
              mountPath: /etc/irislive
              readOnly: true
      volumes:
        - name: keys
          secret:
            secretName: irislive
            defaultMode: 288 # 0440
            items:
              - key: api-keys
                path: api-keys
              - key: admin-key
                path: admin-key
