# Sourced with $root set: creates the directory $build, with jars of the current sources and AOT caches for this JDK.
# It is separate from Maven's target directories, so a test run never replaces a jar that a running server uses.

. "${root:?}/bin/find-jdk.sh"

sources='pom.xml .mvn server/pom.xml server/src/main demo/pom.xml demo/src/main bin/java-flags.sh'

# Sets $stamp to the checksum of the sources. Reuses the cached checksum for this JDK unless a source has a later ctime.
# Deleting a file updates the ctime of its directory.
# shellcheck disable=SC2086
compute_stamp() {
  stamp_file=$root/.build/last
  if [ -f "$stamp_file" ] && read -r stamp jdk <"$stamp_file" && [ "$jdk" = "$JAVA_HOME" ]; then
    [ -n "$(cd "$root" && exec find $sources "$JAVA_HOME/release" -cnewer "$stamp_file")" ] || return 0
  fi
  # The cache file gets a timestamp from before the checksum, so that the next start detects a concurrent edit.
  (mkdir -p "$root/.build" && : >"$stamp_file.$$.time") 2>/dev/null || stamp_file=
  stamp=$(cd "$root" && find $sources "$JAVA_HOME/release" -type f -exec cksum {} + | cksum)
  stamp=${stamp%% *}
  if [ -n "$stamp_file" ]; then
    echo "$stamp $JAVA_HOME" >"$stamp_file.$$" && touch -r "$stamp_file.$$.time" "$stamp_file.$$" &&
      mv "$stamp_file.$$" "$stamp_file"
    rm "$stamp_file.$$.time"
  fi
}
compute_stamp
build=$root/.build/$stamp

acquire_lock() {
  { mkdir -p "$root/.build" && [ -w "$root/.build" ]; } || fail "the build directory $root/.build is not writable."
  until ln -s $$ "$root/.build/lock" 2>/dev/null; do
    owner_pid=$(readlink "$root/.build/lock") || continue
    if kill -0 "$owner_pid" 2>/dev/null; then sleep 0.2; else rm -f "$root/.build/lock"; fi
  done
}

build_jars() {
  command -v mvn >/dev/null || fail "found no Maven. Install 3.10 or later (brew install maven, or sdk install maven)."
  echo "postern: building. The first time takes a minute." >&2
  work_directory=$root/.build/work.$$
  mkdir -p "$work_directory"
  # Maven reads the POM of every module, although it builds only these two.
  # shellcheck disable=SC2086
  (cd "$root" && tar cf - $sources bench/pom.xml testkit/pom.xml 2>/dev/null) | (cd "$work_directory" && tar xf -)
  (cd "$work_directory" && mvn -B -q -Dmaven.test.skip -pl server,demo package) >&2 || fail "the build failed."
  for module in server demo; do
    mkdir -p "$work_directory/built/$module"
    mv "$work_directory/$module"/target/*.jar "$work_directory/$module/target/lib" "$work_directory/built/$module"
  done
  rm -rf "$build"
  mv "$work_directory/built" "$build"
  rm -rf "$work_directory"
  # Keep older builds for 7 days, because a running server opens its jars lazily.
  find "$root/.build" -mindepth 1 -maxdepth 1 -type d -mtime +7 -exec rm -rf {} +
}

# create_aot_caches JAVA DIRECTORY: runs training sessions on DIRECTORY/server/postern.jar, and writes
# DIRECTORY/direct.aot and DIRECTORY/policy.aot.
create_aot_caches() (
  java=$1 directory=$2
  set --
  . "$root/bin/java-flags.sh"
  for mode in policy direct; do
    # shellcheck disable=SC2086
    "$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 -cp "$build/demo/postern-demo.jar" dev.postern.demo.AotTrainingRun $mode \
      "$java" $java_flags "-XX:AOTCacheOutput=$directory/new.aot" -jar "$directory/server/postern.jar" \
      >"$build/training.log" 2>&1 && mv "$directory/new.aot" "$directory/$mode.aot" || exit
  done
)

fail() {
  echo "postern: $1" >&2
  exit 2
}

is_trained() {
  [ -f "$build/direct.aot" ] || [ -f "$build/untrained" ]
}

if ! { [ -f "$build/server/postern.jar" ] && is_trained; }; then
  # The subshell does not read the client's stdin, and limits the scope of the traps.
  (
    acquire_lock
    trap 'rm -rf "$root/.build/lock" "$root/.build/work.$$"' EXIT
    trap 'exit 1' HUP INT TERM
    [ -f "$build/server/postern.jar" ] || build_jars
    # A missing cache only slows startup, so a failed training run is not retried.
    is_trained || create_aot_caches "$JAVA_HOME/bin/java" "$build" ||
      echo "postern: could not create the AOT cache; see $build/training.log" | tee "$build/untrained"
  ) </dev/null >&2 || exit
fi
