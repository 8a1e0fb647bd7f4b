# A Minecraft server with its nightly backups; docs/install.md has the steps. This file has never run.
services:
  minecraft:
    image: itzg/minecraft-server
    restart: unless-stopped
    environment:
      EULA: ${EULA:?set EULA=TRUE if you accept the licence of Minecraft}
    # RCON is on by default. Its port stays unpublished, so only the service below reaches it.
    ports: ["25565:25565"]
    volumes: ["./data:/data"]

  backups:
    build:
      context: ../../dist
      dockerfile: ../packaging/container/Dockerfile
    restart: unless-stopped
    command: [run, /backups/regionstore.toml, --every, 1d]
    depends_on:
      minecraft: { condition: service_healthy }
    # For a copy elsewhere: REGIONSTORE_PASSWORD, and the store's keys.
    env_file:
      - { path: secrets.env, required: false }
    volumes: ["./data:/data:ro", "./backups:/backups"]
    healthcheck:
      test: [CMD, regionstore, status, /backups/regionstore.toml]
      interval: 10m
      start_period: 1h
