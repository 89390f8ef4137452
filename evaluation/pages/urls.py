from django.urls import path

from evaluation.pages import audits, ceilings, experiments, reports, runs
from evaluation.pages import leaderboards as results
from evaluation.pages import run_files as importing
from evaluation.pages.launching import launch_runs

urlpatterns = [
    path("banks/<int:pk>/suspects/", audits.suspects, name="suspects"),
    path("banks/<int:pk>/mends/", audits.mends, name="mends"),
    path("banks/<int:pk>/audit/", audits.new, name="audit-new"),
    path("studies/<int:pk>/audit/", audits.estimate, name="audit"),
    path("studies/<int:pk>/audit/freeze/", audits.next_version, name="audit-freeze"),
    path("ceilings/new/", ceilings.new, name="ceiling-new"),
    path("ceilings/<int:pk>/", ceilings.scores, name="ceiling"),
    path("runs/", runs.run_list, name="runs"),
    path("runs/new/", launch_runs, name="launch"),
    path("runs/import/", importing.import_run_files, name="run-import"),
    path("runs/score/", importing.score_answers, name="run-score"),
    path("runs/<int:pk>/file/", importing.run_file, name="run-file"),
    path("runs/experiments/<int:pk>/", experiments.experiment, name="experiment"),
    path("runs/experiments/<int:pk>/cancel/", experiments.cancel_all, name="experiment-cancel"),
    path("runs/experiments/<int:pk>/resume/", experiments.resume_all, name="experiment-resume"),
    path("runs/<int:pk>/", runs.run_page, name="run"),
    path("runs/<int:pk>/questions/", runs.run_questions, name="run-questions"),
    path("runs/<int:pk>/answers.<slug:file_format>", runs.run_answers, name="run-answers"),
    path("runs/<int:pk>/compare/", results.compare, name="run-compare"),
    path("leaderboards/", results.leaderboard_list, name="leaderboards"),
    path("leaderboards/report/", reports.report, name="report"),
    path("leaderboards/<slug:key>/", results.leaderboard, name="leaderboard"),
]
