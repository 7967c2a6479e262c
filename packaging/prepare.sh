# Sourced by a package's bin/postern with $root set: sets $build and JAVA_HOME. Requires no write access.

# shellcheck disable=SC2034
build=${root:?}
if [ -d "$root/runtime" ]; then
  JAVA_HOME=$root/runtime
else
  java_tool=java
  . "$root/bin/find-jdk.sh"
fi

# The AOT cache is valid only for jars with the modification time that bin/package set, and npm changes that time.
[ ! -f "$root/package.json" ] || TZ=UTC0 touch -t 202001010000 "$root"/server/*.jar "$root"/server/lib/* 2>/dev/null || :
