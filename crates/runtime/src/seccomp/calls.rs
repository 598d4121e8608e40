//! The system calls of the standard profile. Runtimes skip the names that an architecture lacks.

use std::ops::RangeInclusive;

use rustix::thread::CapabilitySet as Set;

/// They act on the caller, or on what its namespaces and the kernel's own checks let it reach.
pub const ORDINARY: [&str; 13] = [
    // Descriptors
    "close close_range copy_file_range dup dup2 dup3 fadvise64 fallocate fcntl fdatasync flock fsync ftruncate ioctl
     lseek pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readv sendfile splice sync
     sync_file_range syncfs tee vmsplice write writev cachestat",
    // Files
    "access chdir chmod chown creat faccessat faccessat2 fchdir fchmod fchmodat fchmodat2 fchown fchownat fstat fstatfs
     futimesat getcwd getdents getdents64 lchown link linkat lstat mkdir mkdirat mknod mknodat name_to_handle_at
     newfstatat open openat openat2 readlink readlinkat rename renameat renameat2 rmdir stat statfs statx symlink
     symlinkat truncate umask unlink unlinkat utime utimensat utimes listmount statmount",
    // Extended attributes
    "fgetxattr flistxattr fremovexattr fsetxattr getxattr getxattrat lgetxattr listxattr listxattrat llistxattr
     lremovexattr lsetxattr removexattr removexattrat setxattr setxattrat",
    // Waiting
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 fanotify_mark futex
     futex_requeue futex_wait futex_waitv futex_wake inotify_add_watch inotify_init inotify_init1 inotify_rm_watch
     io_cancel io_destroy io_getevents io_pgetevents io_setup io_submit poll ppoll pselect6 select",
    // Memory
    "brk madvise map_shadow_stack membarrier memfd_create memfd_secret mincore mlock mlock2 mlockall mmap mprotect
     mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect remap_file_pages",
    // Processes and threads
    "arch_prctl execve execveat exit exit_group fork get_robust_list get_thread_area getpgid getpgrp getpid getppid
     getrlimit getrusage getsid gettid modify_ldt pidfd_open prctl prlimit64 process_mrelease process_vm_readv
     process_vm_writev ptrace restart_syscall rseq set_robust_list set_thread_area set_tid_address setpgid setrlimit
     setsid uretprobe vfork wait4 waitid",
    // Scheduling
    "getcpu getpriority ioprio_get ioprio_set sched_get_priority_max sched_get_priority_min sched_getaffinity
     sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr
     sched_setparam sched_setscheduler sched_yield setpriority",
    // Identity, and further confinement
    "capget capset getegid geteuid getgid getgroups getresgid getresuid getuid landlock_add_rule
     landlock_create_ruleset landlock_restrict_self seccomp setfsgid setfsuid setgid setgroups setregid setresgid
     setresuid setreuid setuid",
    // Signals
    "kill pause pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn rt_sigsuspend
     rt_sigtimedwait rt_tgsigqueueinfo sigaltstack signalfd signalfd4 tgkill tkill",
    // Time, and facts of the machine. Anyone may ask for the clock's adjustment; changing it takes a capability.
    "adjtimex alarm clock_adjtime clock_getres clock_gettime clock_nanosleep getitimer getrandom gettimeofday nanosleep
     setitimer sysinfo time timer_create timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create
     timerfd_gettime timerfd_settime times uname",
    // Sockets and other messages
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg recvmsg sendmmsg sendmsg
     sendto setsockopt shutdown socketpair mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl
     msgget msgrcv msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget",
    // The same, as 32-bit programs name them
    "_llseek _newselect chown32 clock_adjtime64 clock_getres_time64 clock_gettime64 clock_nanosleep_time64 fadvise64_64
     fchown32 fcntl64 fstat64 fstatat64 fstatfs64 ftruncate64 futex_time64 getegid32 geteuid32 getgid32 getgroups32
     getresgid32 getresuid32 getuid32 io_pgetevents_time64 ipc lchown32 lstat64 mmap2 mq_timedreceive_time64
     mq_timedsend_time64 ppoll_time64 pselect6_time64 recv recvmmsg_time64 rt_sigtimedwait_time64
     sched_rr_get_interval_time64 semtimedop_time64 send sendfile64 setfsgid32 setfsuid32 setgid32 setgroups32
     setregid32 setresgid32 setresuid32 setreuid32 setuid32 sigaction sigprocmask sigreturn socketcall stat64 statfs64
     timer_gettime64 timer_settime64 timerfd_gettime64 timerfd_settime64 truncate64 ugetrlimit utimensat_time64 waitpid",
    // 32-bit Arm
    "arm_fadvise64_64 arm_sync_file_range breakpoint cacheflush set_tls sync_file_range2",
];

/// Allowed to a container that has any of the capabilities.
pub const BY_CAPABILITY: [(Set, &str); 14] = [
    (
        Set::SYS_ADMIN,
        "fanotify_init fsconfig fsmount fsopen fspick mount mount_setattr move_mount open_tree pivot_root quotactl
         quotactl_fd setdomainname sethostname setns umount umount2 unshare",
    ),
    (Set::SYS_ADMIN.union(Set::BPF), "bpf"),
    (Set::SYS_ADMIN.union(Set::PERFMON), "perf_event_open"),
    (Set::SYS_ADMIN.union(Set::SYSLOG), "syslog"),
    (Set::DAC_READ_SEARCH, "open_by_handle_at"),
    (Set::SYS_BOOT, "reboot"),
    (Set::SYS_CHROOT, "chroot"),
    (Set::SYS_MODULE, "delete_module finit_module init_module"),
    (Set::SYS_NICE, "get_mempolicy mbind set_mempolicy set_mempolicy_home_node"),
    (Set::SYS_PACCT, "acct"),
    (Set::SYS_PTRACE, "kcmp pidfd_getfd process_madvise"),
    (Set::SYS_RAWIO, "ioperm iopl"),
    (Set::SYS_TIME, "clock_settime clock_settime64 settimeofday stime"),
    (Set::SYS_TTY_CONFIG, "vhangup"),
];

/// No namespace confines them, or they expose much of the kernel, or they would get round the filter.
pub const FORBIDDEN: &str = "add_key keyctl request_key kexec_file_load kexec_load swapoff swapon migrate_pages
    move_pages userfaultfd io_uring_enter io_uring_register io_uring_setup";

/// From KCM to MCTP.
pub const FAMILIES_AFTER_VSOCK: RangeInclusive<i32> = 41..=45;
