# Each runner keeps its profiles on a volume of its own, and has its own join string, under its pod's name:
#   kubectl create secret generic wheelhouse-runners \
#     --from-literal wheelhouse-runner-0="$(kubectl exec deploy/wheelhouse-server -- wheelhouse admin runner add runner-0)" ...
# Each node needs deploy/seccomp.json as /var/lib/kubelet/seccomp/wheelhouse.json.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wheelhouse-runner
spec:
  replicas: 2
  serviceName: wheelhouse-runner
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: wheelhouse-runner}
  template:
    metadata:
      labels: {app: wheelhouse-runner}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: Localhost, localhostProfile: wheelhouse.json}
      containers:
        - name: runner
          # Build the Dockerfile, and put your registry's name and tag for the image here. As
          # written, the image must already be loaded on each node.
          image: wheelhouse
          imagePullPolicy: IfNotPresent
          command: [tini, --, sh, -c, 'WHEELHOUSE_JOIN=$(cat /join) exec wheelhouse runner --max-sessions 16']
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: join, mountPath: /join, subPathExpr: $(POD), readOnly: true}
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: join, secret: {secretName: wheelhouse-runners}}
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
