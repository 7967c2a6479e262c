# Sourced with the command line in "$@": sets $java_flags, and a locale in which the JVM reads arguments as UTF-8.

# The JVM warns on stdout by default, which would corrupt the protocol.
java_flags='-Xlog:disable -Xlog:all=warning:stderr -XX:+DisplayVMOutputToStderr -XX:+UseSerialGC -XX:-UsePerfData'
# Machine code in the AOT cache would be specific to the CPU that created the cache.
java_flags="$java_flags -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching"
# Compiling every method that was hot in training occupies a core at startup, and costs more time than it saves.
java_flags="$java_flags -XX:-AOTRecordTraining -XX:-AOTReplayTraining"
# Return unused heap to the operating system in one collection after a large call.
java_flags="$java_flags -XX:-ShrinkHeapInSteps"
case ${1:-} in --config) command=${3:-} ;; --config=*) command=${2:-} ;; *) command=${1:-} ;; esac
case $command in
  # Long-running commands benefit from the optimizing compiler.
  serve | audit) java_flags="$java_flags -Xms64m -Xmn32m" ;;
  # A stdio session has few calls, so use only C1, with low compile thresholds.
  *) java_flags="$java_flags -XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=0.25 -Xms32m -Xmn12m" ;;
esac

# MCP clients start servers with no locale, and the JVM would then corrupt a non-ASCII password.
export LC_ALL=C.UTF-8
