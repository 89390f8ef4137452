from django_filters import ChoiceFilter
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.parts import IdFilter, Records, filters, read
from annotation.models import Job
from annotation.platform.access import jobs_for
from annotation.platform.jobs.services import cancel_job, resume_job, set_cost_limit


class ResumeSerializer(serializers.Serializer):
    max_cost = serializers.FloatField(
        default=None, allow_null=True, help_text="A new limit for the whole launch, in US dollars."
    )
    anyway = serializers.BooleanField(
        default=False, help_text="Go on although a condition of the run does not hold."
    )


class JobSerializer(serializers.ModelSerializer):
    max_cost = serializers.FloatField(source="budget.limit", read_only=True, allow_null=True)
    error = serializers.SerializerMethodField(help_text="Only admins are told why a job failed.")

    class Meta:
        model = Job
        fields = read_only_fields = [
            *("id", "kind", "title", "corpus", "state", "done", "total", "unit", "error"),
            *("created_at", "finished_at", "input_tokens", "output_tokens", "cost", "max_cost"),
            "probe",
        ]

    def get_error(self, job: Job) -> str:
        request = self.context.get("request")  # none in the reply to an admin's own action
        return job.error_for(request.user) if request else job.error


class Jobs(Records):
    """Background jobs. Poll one until its state is done, failed or cancelled."""

    visible_to = staticmethod(jobs_for)
    serializer_class = JobSerializer
    filterset_class = filters(corpus=IdFilter(), state=ChoiceFilter(choices=Job.State.choices))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Cancel the job, keeping its finished work."""
        cancel_job(job := self.get_object())
        return Response(JobSerializer(job).data)

    @extend_schema(request=ResumeSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: int) -> Response:
        """Resume the job where it stopped, with its endpoint's present address and key."""
        job, sent = self.get_object(), read(ResumeSerializer, request.data)
        if sent["max_cost"] is not None:
            set_cost_limit(job, sent["max_cost"])
        resume_job(job, anyway=sent["anyway"])
        return Response(JobSerializer(job).data)
