from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import include, path

from annotation.pages import jobs, protocols
from annotation.pages.accounts import own, people
from annotation.pages.banks import views as banks
from annotation.pages.corpora import uploads
from annotation.pages.corpora import views as corpora
from annotation.pages.endpoints import views as endpoints
from annotation.pages.judges import views as judges
from annotation.pages.review import views as review
from annotation.pages.studies import design, joining, label_imports, labelling, results

_of_a_study = [
    path("", results.study, name="study"),
    path("items/", results.items, name="study-items"),
    path("adjudicate/", results.queue, name="study-queue"),
    path("adjudicate/<int:item_pk>/", results.item, name="study-item"),
    path("rulings/", results.rulings, name="study-rulings"),
    path("items/<int:item_pk>/correct/", results.correct, name="study-item-correct"),
    path("export/", results.export, name="study-export"),
    path("settings/", design.settings, name="study-settings"),
    path("state/", design.change_state, name="study-state"),
    path("items/<int:item_pk>/", design.change_item, name="study-item-change"),
    path("items/add/", design.spare_pairs, name="study-spare-pairs"),
    path("items/add/<int:pair_pk>/", design.known_item, name="study-known-item"),
    path("people/", design.people, name="study-people"),
    path("people/<int:member_pk>/", design.change_member, name="study-member"),
    path("invites/<int:invite_pk>/", design.withdraw_invite, name="study-invite"),
    path("people/<int:member_pk>/labels/", label_imports.set_aside, name="study-set-aside"),
    path("import/", label_imports.import_labels, name="study-import"),
    path("import/<int:import_pk>/", label_imports.withdraw_import, name="study-import-withdraw"),
    path("import/<int:import_pk>/new/", label_imports.replace_import, name="study-import-replace"),
    path("label/", labelling.label, name="study-label"),
    path("guidelines/", labelling.guidelines, name="study-guidelines"),
    path("practice/", labelling.practice, name="study-practice"),
    path("history/", labelling.history, name="study-history"),
]
_of_a_review = [
    path("", review.start, name="review"),
    path("<int:number>/", review.discourse, name="review-discourse"),
    path("<int:number>/preview/", review.preview, name="review-preview"),
    path("<int:number>/edit/", review.edit, name="review-edit"),
    path("judge/", review.ask_judge, name="review-judge"),
    path("pairs.csv", review.export_sheet, name="review-export"),
    path("sheet/", review.sheet, name="review-sheet"),
    path("sheet/confirm/", review.confirm_sheet, name="review-confirm"),
    path("edits/", review.edits, name="review-edits"),
    path("edits/<int:edit_pk>/undo/", review.undo_sheet, name="review-undo-sheet"),
]
urlpatterns = [
    # First, since addresses are tried in order, and this one comes with every label.
    path("studies/<int:pk>/labels/", labelling.exchange, name="study-labels"),
    path("sign-in/", own.SignIn.as_view(), name="sign-in"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("account/", own.account, name="account"),
    path("account/password/", own.own_password, name="own-password"),
    path("tokens/<int:pk>/revoke/", own.token_revoke, name="token-revoke"),
    path("people/", people.people, name="people"),
    path("people/new/", people.person_new, name="person-new"),
    path("people/<int:pk>/", people.person, name="person"),
    path("people/<int:pk>/password/", people.person_password, name="person-password"),
    path("people/activity/", people.activity, name="activity"),
    path("corpora/", corpora.corpus_list, name="corpora"),
    path("corpora/<int:pk>/", corpora.corpus_page, name="corpus"),
    path("corpora/<int:pk>/export.<slug:format>", corpora.corpus_export, name="corpus-export"),
    path("corpora/<int:pk>/licence/", corpora.corpus_licence, name="corpus-licence"),
    path("corpora/upload/", uploads.new_upload, name="corpus-upload"),
    path("corpora/upload/<int:pk>/", uploads.upload_page, name="upload"),
    path("corpora/upload/<int:pk>/skipped.csv", uploads.skipped_rows, name="upload-skipped"),
    path("corpora/upload/<int:pk>/discard/", uploads.discard_upload, name="upload-discard"),
    path("corpora/<int:pk>/skipped.csv", uploads.corpus_skipped, name="corpus-skipped"),
    path("corpora/<int:pk>/build/", judges.build, name="corpus-build"),
    path("corpora/<int:pk>/judges/", judges.judges, name="corpus-judges"),
    path("corpora/<int:pk>/judges/import/", judges.import_file, name="corpus-import-verdicts"),
    path("corpora/<int:pk>/verdicts/", judges.verdicts, name="corpus-verdicts"),
    path("corpora/<int:pk>/verdicts.csv", judges.verdicts_file, name="corpus-verdicts-file"),
    path("corpora/<int:pk>/scored-pairs.csv", judges.scored_pairs, name="corpus-scored-pairs"),
    path("judges/<int:pk>/continue/", judges.go_on, name="judge-continue"),
    path("judges/examples.toml", judges.examples, name="judge-examples"),
    path("studies/", results.studies, name="studies"),
    path("studies/new/", design.new, name="study-new"),
    path("studies/<int:pk>/", include(_of_a_study)),
    path("join/<slug:token>/", joining.join, name="study-join"),
    path("corpora/<int:pk>/review/", include(_of_a_review)),
    path("banks/", banks.bank_list, name="banks"),
    path("banks/<int:pk>/", banks.bank_page, name="bank"),
    path("banks/<int:pk>/pairs.<slug:file_format>", banks.bank_pairs, name="bank-pairs"),
    path("banks/<int:pk>/questions/", banks.bank_questions, name="bank-questions"),
    path("banks/<int:pk>/changes/", banks.bank_changes, name="bank-changes"),
    path("corpora/<int:pk>/freeze/", banks.freeze, name="bank-freeze"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/progress/", jobs.jobs_progress, name="jobs-progress"),
    path("jobs/<int:pk>/cancel/", jobs.job_cancel, name="job-cancel"),
    path("jobs/<int:pk>/resume/", jobs.job_resume, name="job-resume"),
    path("endpoints/", endpoints.endpoint_list, name="endpoints"),
    path("endpoints/<int:pk>/", endpoints.endpoint_page, name="endpoint"),
    path("endpoints/<int:pk>/remove/", endpoints.endpoint_remove, name="endpoint-remove"),
    path("protocols/", protocols.protocol_list, name="protocols"),
    path("protocols/<str:name>.toml", protocols.protocol_file, name="protocol-file"),
    path("protocols/<str:name>/remove/", protocols.protocol_remove, name="protocol-remove"),
]
