from django.urls import include, path

from annotation.studies.views import annotating, managing, reviewing

_of_a_study = [
    path("", reviewing.study, name="study"),
    path("items/", reviewing.items, name="study-items"),
    path("adjudicate/", reviewing.queue, name="study-queue"),
    path("adjudicate/<int:item_pk>/", reviewing.item, name="study-item"),
    path("export/", reviewing.export, name="study-export"),
    path("settings/", managing.settings, name="study-settings"),
    path("state/", managing.change_state, name="study-state"),
    path("items/<int:item_pk>/", managing.change_item, name="study-item-change"),
    path("items/add/", managing.spare_pairs, name="study-spare-pairs"),
    path("items/add/<int:pair_pk>/", managing.known_item, name="study-known-item"),
    path("people/", managing.members, name="study-people"),
    path("people/<int:member_pk>/", managing.change_member, name="study-member"),
    path("invites/<int:invite_pk>/", managing.withdraw_invite, name="study-invite"),
    path("import/", managing.import_labels, name="study-import"),
    path("label/", annotating.label, name="study-label"),
    path("labels/", annotating.exchange, name="study-labels"),
    path("guidelines/", annotating.guidelines, name="study-guidelines"),
    path("practice/", annotating.practice, name="study-practice"),
    path("history/", annotating.history, name="study-history"),
]

urlpatterns = [
    path("studies/", reviewing.studies, name="studies"),
    path("studies/new/", managing.new, name="study-new"),
    path("studies/<int:pk>/", include(_of_a_study)),
    path("join/<slug:token>/", annotating.join, name="study-join"),
]
