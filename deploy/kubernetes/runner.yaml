# The runners of one pool. They keep nothing that the fleet's store lacks, so any of them can be replaced:
#   kubectl create secret generic wheelhouse-runner \
#     --from-literal WHEELHOUSE_JOIN="$(kubectl exec deploy/wheelhouse-server -- wheelhouse admin pool add main)"
# Each node needs deploy/seccomp.json as /var/lib/kubelet/seccomp/wheelhouse.json.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wheelhouse-runner
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  # A new runner has no port to probe, and has joined by this time.
  minReadySeconds: 10
  selector:
    matchLabels: {app: wheelhouse-runner}
  template:
    metadata:
      labels: {app: wheelhouse-runner}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Running calls get 20 s, and then each profile and session is saved.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: Localhost, localhostProfile: wheelhouse.json}
      containers:
        - name: runner
          # Build the Dockerfile, and put your registry's name and tag for the image here. As
          # written, the image must already be loaded on each node.
          image: wheelhouse
          imagePullPolicy: IfNotPresent
          args: [runner, --max-sessions, "16"]
          envFrom:
            - secretRef: {name: wheelhouse-runner}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
---
# This needs an adapter that offers Prometheus's metrics to Kubernetes. Every server reports the whole
# pool, so have the adapter ask for: max by (pool) (wheelhouse_pool_sessions)
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: wheelhouse-runner
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: wheelhouse-runner}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: wheelhouse_pool_sessions
          selector:
            matchLabels: {pool: main}
        # This is three quarters of --max-sessions.
        target: {type: AverageValue, averageValue: "12"}
  behavior:
    # A runner that stops closes its agents' tabs.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
