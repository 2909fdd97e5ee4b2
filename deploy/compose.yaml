# A server with its own runner, on this machine's loopback:
#   docker compose up -d
#   docker compose exec server wheelhouse admin account add NAME
# On another machine, a runner alone:
#   WHEELHOUSE_JOIN=... docker compose up -d runner
# With the string from `wheelhouse admin pool add NAME`, any number of runners that keep nothing:
#   WHEELHOUSE_JOIN=... docker compose up -d --scale pool=3 pool
name: wheelhouse

x-wheelhouse: &wheelhouse
  image: wheelhouse
  build: ..
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  shm_size: 1gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true", "seccomp=./seccomp.json"]

services:
  server:
    <<: *wheelhouse
    ports: ["127.0.0.1:7420:7420"]
    environment:
      WHEELHOUSE_PUBLIC_URL: ${WHEELHOUSE_PUBLIC_URL:-http://localhost:7420}
    volumes: ["server:/data"]

  runner:
    <<: *wheelhouse
    profiles: [runner]
    command: [runner]
    environment:
      WHEELHOUSE_JOIN: ${WHEELHOUSE_JOIN:-}
    volumes: ["runner:/data"]

  # Each of these gets a volume of its own, as the image asks.
  pool:
    <<: *wheelhouse
    profiles: [pool]
    command: [runner]
    environment:
      WHEELHOUSE_JOIN: ${WHEELHOUSE_JOIN:-}

volumes:
  server:
  runner:
