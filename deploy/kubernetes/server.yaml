# Two servers with no state of their own, on a NATS cluster that you run. Put an Ingress with TLS and WebSockets before the Service.
#   kubectl create secret generic wheelhouse-server --from-literal WHEELHOUSE_NATS=nats://... --from-literal WHEELHOUSE_PUBLIC_URL=https://...
# For single sign-on, add WHEELHOUSE_OIDC_ISSUER and the other variables of docs/sso.md to that secret.
# The key encrypts secrets and the pools' copies. Keep it with your backups:
#   kubectl create secret generic wheelhouse-key --from-literal secret.key="$(wheelhouse admin key new)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wheelhouse-server
spec:
  replicas: 2
  selector:
    matchLabels: {app: wheelhouse-server}
  template:
    metadata:
      labels: {app: wheelhouse-server}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7420"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          # Build the Dockerfile, and put your registry's name and tag for the image here. As
          # written, the image must already be loaded on each node.
          image: wheelhouse
          imagePullPolicy: IfNotPresent
          args: [serve, --no-runner, --listen, ":7420", --secret-key, /key/secret.key]
          envFrom:
            - secretRef: {name: wheelhouse-server}
          ports:
            - {name: http, containerPort: 7420}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /key, readOnly: true}
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        # The mode is 0440, since wheelhouse refuses a key that every user can read.
        - {name: key, secret: {secretName: wheelhouse-key, defaultMode: 288}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: wheelhouse
spec:
  selector: {app: wheelhouse-server}
  ports:
    - {name: http, port: 7420, targetPort: http}
