# Three shards of one run. docs/how-to/run-on-many-hosts.md has the commands.
version: "3.8"

services:
  shard:
    image: ${IMAGE:?set IMAGE to a lockbench image that every node can get}
    entrypoint:
      - sh
      - -ec
      - |
        LOCKBENCH_PASSWORD=$$(cat /run/secrets/password)
        export LOCKBENCH_PASSWORD
        exec lockbench run /plan.yaml
    environment:
      LOCKBENCH_REDIS: ${REDIS:?set REDIS to the deployment's URL, without its password}
      LOCKBENCH_START: ${START:?set START to the Unix time at which all shards begin}
      LOCKBENCH_SHARD: "{{.Task.Slot}}/${SHARDS:-3}"
      LOCKBENCH_OUT: /results/shard-{{.Task.Slot}}
    user: ${OWNER:?set OWNER to the UID:GID that may write to RESULTS}
    configs:
      - source: plan
        target: /plan.yaml
    secrets:
      - password
    # Results come back through a mount, since service logs garble long lines.
    volumes:
      - type: bind
        source: ${RESULTS:?set RESULTS to the absolute path of a folder that every node has}
        target: /results
    # An overlay network would add its own latency to every request.
    networks:
      - host
    deploy:
      # A replicated-job does not number its tasks from 1 to n, and this does. A
      # shard that started again would have missed its slot.
      mode: replicated
      replicas: ${SHARDS:-3}
      restart_policy:
        condition: none

networks:
  host:
    external: true

configs:
  plan:
    file: ./plan.yaml

secrets:
  password:
    external: true
    name: lockbench-password
