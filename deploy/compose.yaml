# A server with its own runner, on this machine's loopback:
#   docker compose up -d
#   docker compose exec server wheelhouse admin account add NAME
# On another machine, a runner alone:
#   WHEELHOUSE_JOIN=... docker compose up -d runner
name: wheelhouse

x-wheelhouse: &wheelhouse
  image: wheelhouse
  build: ..
  restart: unless-stopped
  stop_grace_period: 45s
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

volumes:
  server:
  runner:
