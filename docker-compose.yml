# `docker compose up --wait` starts the service on Postgres. docs/deployment.md has the rest.
name: regimen

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # No outside resolver, which could answer for a stopped container with some other machine of the same name.
  dns: [127.0.0.1]
  logging:
    driver: json-file
    options: { max-size: 20m, max-file: "5" }

x-image: &image
  image: ${REGIMEN_IMAGE:-regimen}
  # It is built here. A registry's image of the same name would be a stranger's.
  pull_policy: never
  read_only: true

x-replica: &replica
  <<: [*confined, *image]
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://regimen@postgres/regimen
    DATABASE_PASSWORD_FILE: /secrets/postgres_password
    REGIMEN_ADMIN_TOKENS_FILE: /secrets/admin_tokens
    REGIMEN_API_TOKENS_FILE: /secrets/api_tokens
    REGIMEN_CORS_ORIGINS: ${REGIMEN_CORS_ORIGINS:-}
    REGIMEN_DEMO: ${REGIMEN_DEMO:-true}
    REGIMEN_PUBLIC_URL: ${REGIMEN_PUBLIC_URL:-}
  # The group that may read the password, which a backup or restore under another `--user` needs.
  group_add: ["10001"]
  volumes: ["secrets:/secrets:ro"]
  tmpfs: [/tmp]
  networks: [default, database]
  depends_on:
    postgres: { condition: service_healthy }

services:
  # Every other service waits for this one, so it is the one that builds the image.
  secrets:
    <<: *image
    build:
      context: .
      dockerfile: ${REGIMEN_DOCKERFILE:-Dockerfile}
      args: [RUST_IMAGE, RUNTIME_IMAGE]
    command: [secrets, /secrets, --share-password-with-group]
    volumes: ["secrets:/secrets"]
    network_mode: none
    cap_drop: [ALL]
    healthcheck: { disable: true }

  postgres:
    <<: *confined
    image: ${POSTGRES_IMAGE:-postgres:17-bookworm}
    restart: unless-stopped
    user: postgres
    # The group that may read the service's password, but not its tokens.
    group_add: ["10001"]
    entrypoint: [bash, /deploy/start]
    command:
      # An error's message, its detail and its statement can each quote a row. This level ranks above ERROR.
      - --log_min_messages=log
      - --log_error_verbosity=terse
      - --log_min_error_statement=panic
    volumes:
      # The one folder that belongs to `postgres` in every version of the image.
      - database:/var/lib/postgresql
      - secrets:/secrets:ro
      - ./deploy/postgres:/deploy:ro
    networks: [database]
    shm_size: 256m
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, since the temporary server of each start answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=regimen]
      interval: 2s
      start_period: 2m
    depends_on:
      secrets: { condition: service_completed_successfully }

  regimen:
    <<: *replica
    ports: ["127.0.0.1:${REGIMEN_PORT:-8080}:8080"]

  regimen-2:
    <<: *replica
    profiles: [replicas]
    ports: ["127.0.0.1:${REGIMEN_2_PORT:-8081}:8080"]

  proxy:
    <<: *confined
    profiles: [replicas]
    image: ${PROXY_IMAGE:-haproxy:3.2}
    restart: unless-stopped
    read_only: true
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["127.0.0.1:${REGIMEN_PROXY_PORT:-8000}:8080"]
    healthcheck:
      # The image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q '^HTTP/1.. 200' <&3
      interval: 2s
      timeout: 10s
      start_period: 1m
    depends_on:
      regimen: { condition: service_healthy }
      regimen-2: { condition: service_healthy }

networks:
  database: { internal: true }

volumes:
  database:
  secrets:
