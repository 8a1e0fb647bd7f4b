# The static command with certificates, time zones, and a shell for hooks. Its context is the folder
# that packaging/build.py has filled. This file has never been built.
FROM alpine:3.22
RUN apk add --no-cache ca-certificates tzdata
COPY --chmod=755 regionstore-*-linux-* /usr/local/bin/regionstore
COPY LICENSES.txt /usr/share/licenses/regionstore/
# The user that itzg/minecraft-server runs as.
USER 1000:1000
ENTRYPOINT ["regionstore"]
