#include "strew/app/program.hpp"

#include <future>
#include <iostream>

#include "framework/app/run_state.hpp"
#include "framework/program/output/diff.hpp"
#include "framework/program/process/world.hpp"
#include "framework/program/report/junit.hpp"
#include "framework/program/report/origin.hpp"

namespace strew::detail {
namespace {

/// A rank that has failed waits for the others to check for failures, but they may be blocked in
/// the program's own MPI calls. So it aborts the job after a timeout.
class DeadlockGuard {
 public:
  DeadlockGuard() = default;
  DeadlockGuard(const DeadlockGuard&) = delete;
  DeadlockGuard& operator=(const DeadlockGuard&) = delete;
  ~DeadlockGuard() { is_over_.set_value(); }

  void start(const std::string& line, ExitCode code) {
    waiting_ = std::async(std::launch::async, [line, code, over = is_over_.get_future()] {
      if (over.wait_for(std::chrono::seconds(10)) == std::future_status::ready) return;
      std::cerr << line << std::endl;
      abort_world(static_cast<int>(code));
      std::_Exit(static_cast<int>(code));
    });
  }

 private:
  std::promise<void> is_over_;
  std::future<void> waiting_;
};

/// Returns why the run stopped early, if it did.
std::optional<std::string> do_work(RunState& state, const std::function<void(app::Run&)>& work) {
  std::optional<std::string> stop;
  DeadlockGuard guard;
  state.ranks.collectively([&] {
    try {
      work(state.run);
    } catch (const Stopped& stopped) {
      stop = stopped.message;
    } catch (const std::exception& error) {
      if (state.ranks.size() > 1) {
        guard.start(
            text(state.program.name, ": rank ", state.ranks.rank(), ": ", message_for(error)),
            exit_code_for(error));
      }
      throw;
    }
  });
  return stop;
}

void write_reports(RunState& state, const std::vector<StepReport>& reports) {
  if (!state.ranks.is_first()) return;
  const Runtime& runtime = Runtime::of(state.context());
  const RunSettings& settings = state.settings;
  if (!settings.report.empty()) {
    write_text(settings.report,
               report_text({description_of(runtime.device), runtime.threads, state.ranks.size()},
                           reports));
  }
  if (!settings.junit.empty()) write_text(settings.junit, junit_text(state.program.name, reports));
}

ExitCode run_to_end(RunState& state, const std::function<void(app::Run&)>& work,
                    std::ostream& errors) {
  StepReport whole{.name = state.program.name, .op = "run", .ranks = state.ranks.size()};
  try {
    if (const auto stop = do_work(state, work)) {
      whole.status = Status::skipped;
      whole.exit_code = ExitCode::stopped;
      whole.error = *stop;
    } else {
      state.ranks.collectively([&] { state.finish(); });
    }
  } catch (const std::exception& error) {
    whole.fail(error);
  }
  state.progress.finish();
  if (!whole.error.empty()) errors << whole.name << ": " << whole.error << std::endl;
  if (whole.exit_code == ExitCode::bad_deck) return whole.exit_code;  // a refusal changes no file
  whole.seconds =
      std::chrono::duration<double>(Progress::Clock::now() - state.settings.limit.start).count();
  std::vector<StepReport> reports = state.reports();
  reports.push_back(whole);
  state.ranks.collectively([&] { write_reports(state, reports); });
  ExitCode code = ExitCode::ok;
  for (const StepReport& report : reports) code = std::max(code, report.exit_code);
  if (state.earlier && whole.error.empty()) {
    const bool checks_hold = std::all_of(state.checks.begin(), state.checks.end(),
                                         [](const Check& check) { return check.holds; });
    state.earlier->note_end(
        {state.record_of_files(), code, checks_hold ? ExitCode::ok : ExitCode::mismatch});
  }
  return code;
}

/// For --resume, if there is nothing left to do.
ExitCode end_as_before(const RunState& state, const RunMark& end) {
  const RunSettings& settings = state.settings;
  std::error_code ignored;
  state.log << "the run has finished already"
            << (end.code == ExitCode::ok ? ""
                                         : text(", with exit code ", static_cast<int>(end.code)))
            << (std::filesystem::exists(settings.output, ignored)
                    ? ""
                    : text(", but ", settings.output, " is gone"))
            << "; to run it again, give --overwrite in place of --resume" << std::endl;
  if (settings.golden.empty()) return end.code;
  ExitCode code = ExitCode::ok;
  state.ranks.collectively([&] {
    const DiffRequest request{settings.output, settings.golden, settings.tolerance};
    if (state.ranks.is_first()) code = diff_places(request, state.log, std::cerr);
    code = state.ranks.of_first_rank(code);
  });
  return std::max(code, end.code_of_checks);
}

[[noreturn]] void refuse_to_repeat(const Declarations& program, bool can_share) {
  const std::string cause =
      can_share             ? "its strew was built without MPI, or for another launcher"
      : program.may_use_mpi ? text("it shares its work among ranks only with ",
                                   program.sharing.empty() ? "other parameters" : program.sharing)
                            : "it does not share its work among ranks";
  throw DeckError(text("a launcher has started several ranks, and each would do the whole run: ",
                       cause, ". Start one, or set STREW_NO_MPI=1 if each has a job of its own"));
}

std::map<std::string, std::string> job_of(const Declarations& program,
                                          const RunSettings& settings) {
  return {{"its parameters", program.parameters.as_file()},
          {"its output", settings.output},
          {"--expect", settings.golden},
          {"--resume", text(settings.resumes)}};
}

/// `may_use_mpi` depends on parameters, which could differ between ranks. So every rank starts MPI
/// regardless, or some would hang in MPI_Init.
std::shared_ptr<Ranks> ranks_of(const Declarations& program) {
  return program.uses_mpi || program.may_use_mpi ? join_world() : std::make_shared<Ranks>();
}

/// Reports an error from before MPI_Init on all ranks. Only this rank may have it, as when one node
/// lacks a file, and the others would then hang.
ExitCode fail_on_all_ranks(const Declarations& program, const std::exception_ptr& error) {
  const std::shared_ptr<Ranks> ranks = ranks_of(program);
  std::ostream silence(nullptr);
  ExitCode code = ExitCode::ok;
  try {
    ranks->collectively([&] { std::rethrow_exception(error); });
  } catch (const std::exception& first) {
    code = print_error(program.name, first, ranks->is_first() ? std::cerr : silence);
  }
  return code;
}

ExitCode run_program(const Declarations& program, const RunSettings& settings,
                     const CheckpointIndex& index, const std::function<void(app::Run&)>& work) {
  if (!settings.output.empty()) catch_stop_signals();
  const bool can_share = program.uses_mpi || (program.may_use_mpi && program.may_use_mpi());
  const std::shared_ptr<Ranks> ranks = program.uses_mpi ? start_world() : ranks_of(program);
  std::ostream silence(nullptr);
  std::ostream& log = ranks->is_first() ? std::cout : silence;
  std::ostream& errors = ranks->is_first() ? std::cerr : silence;
  std::optional<RunState> state;
  ExitCode code = ExitCode::ok;
  try {
    ranks->collectively([&] {
      require_same_job(*ranks, job_of(program, settings));
      if (ranks->size() > 1 ? !can_share : is_one_of_many_tasks())
        refuse_to_repeat(program, can_share);
      state.emplace(program, settings, *ranks, log, index);
    });
    code = state->has_finished ? end_as_before(*state, *state->has_finished)
                               : run_to_end(*state, work, errors);
  } catch (const std::exception& error) {
    code = print_error(program.name, error, errors);
  }
  log.flush();
  return code;
}

}  // namespace
}  // namespace strew::detail

namespace strew::app {

using detail::Parameter;

Program::Program(const std::string& name, const std::string& purpose)
    : declarations_(new detail::Declarations{name, purpose}) {}

Program::~Program() = default;

void Program::parameter(const std::string& name, int& value, const std::string& help,
                        Limits limits) {
  declarations_->parameters.add(Parameter{name, &value, help, limits});
}

void Program::parameter(const std::string& name, std::int64_t& value, const std::string& help,
                        Limits limits) {
  declarations_->parameters.add(Parameter{name, &value, help, limits});
}

void Program::parameter(const std::string& name, double& value, const std::string& help,
                        Limits limits) {
  declarations_->parameters.add(Parameter{name, &value, help, limits});
}

void Program::parameter(const std::string& name, bool& value, const std::string& help) {
  declarations_->parameters.add(Parameter{name, &value, help});
}

void Program::parameter(const std::string& name, std::string& value, const std::string& help) {
  declarations_->parameters.add(Parameter{name, &value, help});
}

void Program::parameter(const std::string& name, Order& value, const std::string& help) {
  declarations_->parameters.add(Parameter{name, &value, help});
}

void Program::parameter(const std::string& name, Input& value, const std::string& help) {
  declarations_->parameters.add(Parameter{name, &value, help});
}

void Program::needs(const std::string& name, const std::string& other) {
  declarations_->parameters.add(detail::Parameters::Rule{name, other, true});
}

void Program::excludes(const std::string& name, const std::string& other) {
  declarations_->parameters.add(detail::Parameters::Rule{name, other, false});
}

void Program::may_change(const std::string& name) { declarations_->parameters.allow_change(name); }

void Program::draws(MeshKind mesh) { declarations_->mesh = mesh; }
void Program::uses_mpi() { declarations_->uses_mpi = true; }

void Program::uses_mpi_if(std::function<bool()> condition, const std::string& in_words) {
  declarations_->sharing = in_words;
  declarations_->may_use_mpi = std::move(condition);
}

int Program::main(int argc, char** argv, const std::function<void(Run&)>& work) {
  return detail::guarded_main(declarations_->name, [&] {
    using namespace detail;
    RunSettings settings;
    CheckpointIndex index;
    try {
      const auto parsed = parse_settings(*declarations_, argc, argv);
      if (const auto* const answer = std::get_if<ExitCode>(&parsed)) return *answer;
      settings = std::get<RunSettings>(parsed);
      if (settings.resumes)
        index = CheckpointIndex::of(ApplicationFiles(settings.output).checkpoint());
    } catch (const std::exception&) {
      return fail_on_all_ranks(*declarations_, std::current_exception());
    }
    return run_program(*declarations_, settings, index, work);
  });
}

}  // namespace strew::app
