# Two nodes on a Postgres of your own. docs/install.md shows how to make the Secret and set the image.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: planward
# Runs execute the repository's code, and the server needs nothing from the cluster.
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: planward
spec:
  selector:
    app.kubernetes.io/name: planward
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: v1
kind: Service
metadata:
  name: planward-nodes
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: planward
  ports:
    - name: http
      port: 8080
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: planward
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: planward
---
# A node's identity and its unrecorded results are in its data directory, so each pod keeps its volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: planward
spec:
  serviceName: planward-nodes
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: planward
  template:
    metadata:
      labels:
        app.kubernetes.io/name: planward
    spec:
      serviceAccountName: planward
      # The Service would otherwise add PLANWARD_PORT and others, among the flags' variables.
      enableServiceLinks: false
      # Stopping the pod ends its runs, so wait out --drain-timeout (10m) and --stop-grace (2m).
      terminationGracePeriodSeconds: 780
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: planward
          image: registry.example.com/planward:dev
          args: [serve]
          env:
            # Named one by one, so that a pod does not start without them and make a key of its own.
            - name: PLANWARD_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: planward, key: PLANWARD_DATABASE_URL}
            - name: PLANWARD_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: planward, key: PLANWARD_SECRET_KEY}
          envFrom:
            - secretRef: {name: planward}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          # A restart ends running applies, so this one is patient.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/planward}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
