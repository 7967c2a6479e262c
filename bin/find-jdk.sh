# Sourced by the other scripts: exports JAVA_HOME for a JDK 25 or later, or exits with installation instructions.
# With java_tool=java, a runtime without a compiler is accepted.

is_jdk_25() {
  [ -x "$1/bin/${java_tool:-javac}" ] && [ -r "$1/release" ] || return 1
  while IFS='="' read -r key _ version; do
    if [ "$key" = JAVA_VERSION ]; then
      [ "${version%%[!0-9]*}" -ge 25 ]
      return
    fi
  done <"$1/release"
  return 1
}

find_jdk() {
  is_jdk_25 "${JAVA_HOME:-}" && return
  for JAVA_HOME in /usr/lib/jvm/* /usr/java/* /opt/java/* "${HOME:-}"/.sdkman/candidates/java/* "${HOME:-}"/.jdks/* \
    /Library/Java/JavaVirtualMachines/*/Contents/Home "${HOME:-}"/Library/Java/JavaVirtualMachines/*/Contents/Home \
    /opt/homebrew/opt/openjdk*/libexec/openjdk.jdk/Contents/Home; do
    is_jdk_25 "$JAVA_HOME" && return
  done
  JAVA_HOME=$(java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p')
  is_jdk_25 "$JAVA_HOME"
}

find_jdk || {
  echo "postern: found no JDK 25. Install one (apt install openjdk-25-jdk, brew install openjdk@25, or" \
    "sdk install java 25-tem), or set JAVA_HOME to an installed JDK." >&2
  exit 2
}
export JAVA_HOME
