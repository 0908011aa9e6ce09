# Three shards of one run, as an Indexed Job. docs/how-to/run-on-many-hosts.md has the commands.
# This has not been run on a cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lockbench-plan
data:
  # The whole load. Each shard takes its share.
  plan.yaml: |
    lock: lua
    rate: 3000
    clients: 192
    keys: 300
    hold: 1ms
    warmup: 1s
    duration: 5s
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lockbench
spec:
  completionMode: Indexed
  # Both of these, and the /3 below, are the number of shards.
  completions: 3
  parallelism: 3
  # A shard that finds a violation exits with 1. It must not run again, and the
  # others must go on.
  backoffLimitPerIndex: 0
  template:
    metadata:
      labels:
        app: lockbench
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        fsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app: lockbench
      containers:
        - name: shard
          image: lockbench # replace with one that the nodes can pull
          # Indexes count from 0, and shards from 1.
          command:
            - sh
            - -ec
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              exec lockbench run plan/plan.yaml --shard "$shard/3" --out "results/$LOCKBENCH_START/shard-$shard"
          workingDir: /work
          envFrom:
            - configMapRef:
                name: lockbench-run # LOCKBENCH_REDIS and LOCKBENCH_START
          env:
            - name: LOCKBENCH_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: lockbench-password
                  key: password
          # No CPU limit: throttling would show as latency.
          resources:
            requests:
              cpu: "1"
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: plan
              mountPath: /work/plan
            - name: results
              mountPath: /work/results
      volumes:
        - name: plan
          configMap:
            name: lockbench-plan
        - name: results
          persistentVolumeClaim:
            claimName: lockbench-results # ReadWriteMany
