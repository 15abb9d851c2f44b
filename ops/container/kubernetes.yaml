# dispatch beside each replica of an API. The replicas share a MySQL store, so each slot runs once.
# Put in your two images, and create the secret first:
#
#   kubectl create secret generic dispatch --from-literal=cron-token="$(openssl rand -hex 32)" \
#     --from-literal=api-token="$(openssl rand -hex 32)" --from-file=store-url
apiVersion: v1
kind: ConfigMap
metadata:
  name: dispatch
data:
  dispatch.yaml: |
    name: api
    environment: production
    # Prometheus watches it. For a webhook, take this out and set DISPATCH_ALERT_URL.
    alerts: false
    jobs:
      - name: morningBriefing
        schedule: "0 9 * * *"
        path: /admin/cron/morningBriefing
      - name: heartbeat
        schedule: 1m
        path: /admin/cron/heartbeat
        schedule_policy: { mode: always }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 3
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
    spec:
      containers:
        - name: api
          image: your-api
          ports:
            - { name: http, containerPort: 3000 }
          env:
            - { name: NODE_ENV, value: production }
            - { name: CRON_TOKEN_FILE, value: /run/secrets/dispatch/cron-token }
          volumeMounts:
            - { name: cron-token, mountPath: /run/secrets/dispatch, readOnly: true }
          readinessProbe:
            tcpSocket: { port: http }
          lifecycle:
            # dispatch stops first, and gives a call in flight 5 seconds.
            preStop:
              exec: { command: [sleep, "10"] }

        # Not an init container with `restartPolicy: Always`: that would start before the API and stop after it.
        - name: dispatch
          image: dispatch
          # Both containers start at once, so it waits for the API. Prometheus names a pod by its address.
          args: [run, --wait-for-api, 2m, --serve, --host, 0.0.0.0, --allow-host, $(POD_IP)]
          ports:
            - { name: dispatch, containerPort: 8787 }
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - { name: CRON_BASE_URL, value: "http://127.0.0.1:3000" }
            - { name: CRON_TOKEN_FILE, value: /run/secrets/dispatch/cron-token }
            - { name: DISPATCH_API_TOKEN_FILE, value: /run/secrets/dispatch/api-token }
            - { name: DISPATCH_STORE_URL_FILE, value: /run/secrets/dispatch/store-url }
          volumeMounts:
            - { name: manifest, mountPath: /etc/dispatch, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/dispatch, readOnly: true }
            - { name: runtime, mountPath: /var/lib/dispatch }
          # Every tick touches this file, even one that fails. A probe that asked for more, or a readiness probe,
          # would take the API out of service whenever the store is down or a job has failed.
          livenessProbe:
            exec:
              command: [sh, -c, "find /var/lib/dispatch/runtime/ticks.json -mmin -3 | grep -q ."]
            # Longer than --wait-for-api.
            initialDelaySeconds: 150
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: { cpu: 20m, memory: 192Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: manifest, configMap: { name: dispatch } }
        - { name: secrets, secret: { secretName: dispatch } }
        - name: cron-token
          secret:
            secretName: dispatch
            items: [{ key: cron-token, path: cron-token }]
        - { name: runtime, emptyDir: {} }
